"""The word lists of the package, in the spelling of the tokenizer."""


def parse_words(text: str) -> tuple[str, ...]:
    """Return the distinct words of `text`, in order."""
    return tuple(dict.fromkeys(text.split()))


# A period after one of these does not end a sentence. Single letters need no entry.
ABBREVIATIONS = parse_words("""
    mr mrs ms dr prof st mt ft jr sr sra srta dra dott sig mme mlle hr fr vs cf approx appr aprox
    ca incl excl inkl evtl ggf bzw zzgl sog vgl esp dept govt ave blvd rd capt lt sgt rev
""")
# The same, but only before a digit: "No. 5" against "I said no. They left."
NUMBER_ABBREVIATIONS = parse_words("""
    no nos nr num n° rm apt ref tel ext fig vol pp art max min avg est env rs rp
    jan feb mar apr jun jul aug sep sept oct nov dec
""")
# A number between one of these and a period is an ordinal, as in "am 3. Mai".
ORDINAL_ARTICLES = parse_words("am im zum zur vom beim der dem das seit ab bis")
# Each of these begins a clause.
CONTRASTS = parse_words("""
    but however although though yet except whereas unfortunately otherwise
    aber jedoch obwohl allerdings leider  maar echter helaas  mais cependant toutefois pourtant
    pero aunque  però tuttavia  mas porém embora  ale jednak  но однако хотя але  ama fakat ancak
    tapi tetapi namun cuma sayang sayangnya  nhưng nhg tuy  하지만 그러나  لكن ولكن  אבל
    但是 不过 可是 然而 就是 只是 でも
""")
# French, Italian and Catalan words that lose their vowel before an apostrophe.
ELIDED_WORDS = parse_words("""
    l d j m n s t c qu jusqu lorsqu puisqu un all dall dell nell sull coll quest quell
""")

# Words that praise or blame anything at all. "Rude" and "dirty" say what was wrong, and are not.
POSITIVE_VERDICTS = parse_words("""
    amazing appreciate appreciated awesome best brilliant delighted delightful enjoy enjoyed
    excellent exceptional fabulous fantastic glad good grateful great happy impressed incredible
    kudos love loved lovely marvellous marvelous nice outstanding perfect pleased recommend
    recommended satisfied splendid superb terrific thank thanks thrilled thx wonderful wow
""")
NEGATIVE_VERDICTS = parse_words("""
    abysmal angry annoyed annoying appalled appalling atrocious avoid awful bad crap disappointed
    disappointing disappointment disaster disgrace disgraceful disgusted dissatisfied dreadful
    frustrated frustrating furious garbage hate hated hell horrendous horrible horrid joke lousy
    mediocre miserable nightmare outrageous pathetic poor regret ridiculous rubbish ruined sad
    shame shocking suck sucked sucks terrible unacceptable unbelievable unhappy upset useless
    waste worse worst worthless
""")
# Words that say what was right or wrong. They have a sentiment and may have a subject too.
POSITIVE_QUALITIES = parse_words("""
    clean spotless friendly helpful polite attentive welcoming professional efficient fast quick
    prompt easy simple smooth reliable comfortable cosy spacious quiet fresh delicious tasty
    beautiful stunning modern affordable reasonable convenient clear intuitive sturdy safe
    generous pleasant useful accurate stable
""")
NEGATIVE_QUALITIES = parse_words("""
    dirty filthy smelly stained rude unhelpful unfriendly unprofessional incompetent ignored
    refused slow late delayed cancelled difficult complicated confusing unreliable uncomfortable
    cramped tiny noisy loud stale bland ugly dated worn expensive overpriced broken faulty
    damaged leaking missing lost stolen wrong error crash failed stuck flimsy unsafe misleading
    lacking problem impossible unable tiring boring scam fraud
""")

FUNCTION_WORDS = parse_words("""
    a an the this that these those some any each every all both another other others same such
    own either neither i me my mine myself we us our ours you your yours u ur he him his she her
    it its itself they them their there here who whom whose what which when where why how
    whatever whether and or but so if as than then because while since though although however
    unless until till yet of to in on at by for from with without about into onto over under out
    up off down after before through during between around against across along upon within via
    per am is are was were be been being have has had having do does did doing done will would
    can could should shall may might must very too just also even ever only much many more most
    less least few now still again already always often sometimes once twice almost quite rather
    really so well no not never none nothing nobody cannot anyone anything anywhere someone
    something somewhere everyone everything everywhere else one ones i'm i've i'd i'll we're
    we've we'd we'll you're you've you'd you'll it's that's there's what's they're they've he's
    she's let's ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't
    shouldn't wasn't weren't won't wouldn't im ive dont didnt cant wont doesnt thats
""")
# What CountVectorizer leaves of contractions and links, and two Chinese particles.
TOKEN_FRAGMENTS = parse_words("""
    ve ll re don doesn didn isn wasn weren aren haven hasn hadn won wouldn couldn shouldn
    http https co 的 了
""")
# On their own, these are only part of a verdict.
INTENSIFIERS = parse_words("""
    absolute absolutely completely definitely extremely highly overall simply total totally truly
    utter utterly experience
""")
# Content words that name no subject in any domain.
GENERAL_WORDS = parse_words("""
    hour hours hr hrs minute minutes min mins night nights help trip vacation holiday visit w
    get gets got getting go goes going went gone come comes came coming make makes made making
    take takes took taken give gives gave given put keep keeps kept let say says said saying
    tell tells told ask asked know knew think thought believe guess feel felt seem seems seemed
    look looks looked looking see saw seen want wanted need needed needs try tried trying use
    used using find found like liked hope wish expect expected expecting happen happened start
    started decided ended supposed mean understand thing things stuff way lot lots bit little
    kind sort part point fact reason case people person guy guys lady man woman wife husband
    friend friends today yesterday tomorrow tonight day days week weeks month months year years
    time times morning ago last next first second third later two three four five six ten half
    absolutely actually completely definitely especially extremely finally highly honestly
    obviously overall probably seriously simply totally truly unfortunately apparently basically
    anyway maybe pretty please yes yeah ok okay oh hi hello hey lol wtf ugh sorry sure fine
    right wrong better far enough real whole different able possible new back away experience
    problem problems issue issues complaint review reviews star stars rating rate opinion
    company business place customer customers future life world return stay stayed buy bought
    choose elsewhere average fail mistake seven eight nine zero
""")
# Examples from many domains. They only show an encoder what kind of word names a subject.
SUBJECT_EXAMPLES = parse_words("""
    price fee refund payment bill invoice discount subscription deposit insurance contract
    salary tax warranty staff manager waiter driver doctor nurse teacher agent technician
    cashier support service reception delivery shipping parcel packaging order stock booking
    appointment queue delay cancellation schedule food meal coffee menu portion taste drink meat
    bread dessert room bed toilet kitchen furniture door window floor heating lighting elevator
    garden parking location neighbourhood traffic seat ticket luggage train engine brakes fuel
    website app login password update notification advertising search email phone internet
    connection software installation battery screen camera keyboard cable speaker printer
    storage button size colour fabric material weight design smell noise temperature hygiene
    safety privacy lecture homework exam instructions plot soundtrack graphics medication pain
    dirty rude expensive slow broken noisy cold crowded leaking stolen crash damaged confusing
    uncomfortable clean friendly cheap fast spacious
""")
# "At this price" does not make the price the thing reviewed, as "this hotel" does the hotel.
PRICE_WORDS = parse_words("price preis prijs prix precio prezzo preço harga giá цену 价格 价位")
