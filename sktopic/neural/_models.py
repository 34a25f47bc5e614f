"""The neural topic models, each a choice of latent layer."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from sktopic._sklearn import StrOptions
from sktopic.neural._beta import BetaSticks
from sktopic.neural._estimator import NeuralTopicModel
from sktopic.neural._kumaraswamy import KumaraswamySticks
from sktopic.neural._latent import Gaussian, Latent, LogisticNormal, StickBreaking
from sktopic.neural._parameters import CONSTRAINTS, documented
from sktopic.neural._sticks import Sticks
from sktopic.neural._weibull import Weibull

_PRODUCT_ONLY = CONSTRAINTS | {"decoder": [StrOptions({"product"})]}


@dataclass(eq=False, repr=False)
class _DirichletModel(NeuralTopicModel):
    _: KW_ONLY
    doc_topic_prior: float | None = None

    def _architecture(self) -> dict[str, Any]:
        prior = self.doc_topic_prior or self._default_prior()
        return super()._architecture() | {"doc_topic_prior": float(prior)}

    def _default_prior(self) -> float:
        return 0.3


@dataclass(eq=False, repr=False)
class _StickBreakingModel(_DirichletModel):
    _: KW_ONLY
    mixing: bool = False

    _sticks: ClassVar[type[Sticks]]
    _recurrent: ClassVar[bool]

    def _default_prior(self) -> float:
        """Keep Σα well below a typical document's length."""
        return min(super()._default_prior(), 15 / self.n_components)

    def _architecture(self) -> dict[str, Any]:
        return super()._architecture() | {"mixing": bool(self.mixing)}

    def _latent(self, architecture: dict[str, Any]) -> Latent:
        sticks = self._sticks(architecture["n_components"], architecture["doc_topic_prior"])
        return StickBreaking(sticks, self._recurrent, architecture["mixing"], self.n_samples_seen_)


@documented
class KNTMTransformer(_StickBreakingModel):
    """A neural topic model that breaks Kumaraswamy sticks under a Dirichlet prior.

    {sections}

    Examples
    --------
    >>> from sktopic import KNTMTransformer
    >>> X = [[9, 7, 0, 0], [8, 9, 0, 1], [0, 1, 9, 8], [0, 0, 7, 9]]
    >>> topic = KNTMTransformer(2, random_state=0).fit_transform(X).argmax(axis=1)
    >>> (topic == topic[0]).tolist()
    [True, True, False, False]
    """

    _sticks, _recurrent = KumaraswamySticks, False


@documented
class KRNTMTransformer(_StickBreakingModel):
    """`KNTMTransformer` with an LSTM that corrects each stick in the light of those before it.

    The recurrent layer is a reconstruction from a short published description.

    {sections}

    Examples
    --------
    >>> from sktopic import KRNTMTransformer
    >>> X = [[9, 7, 0, 0], [8, 9, 0, 1], [0, 1, 9, 8], [0, 0, 7, 9]]
    >>> KRNTMTransformer(3, random_state=0).fit_transform(X).sum(axis=1)
    array([1., 1., 1., 1.])
    """

    _sticks, _recurrent = KumaraswamySticks, True


@documented
class BNTMTransformer(_StickBreakingModel):
    """A neural topic model that breaks Beta sticks, so that its posterior is a Dirichlet.

    Gradients pass through the draws by implicit reparameterisation.

    {sections}

    Examples
    --------
    >>> from sktopic import BNTMTransformer
    >>> X = [[9, 7, 0, 0], [8, 9, 0, 1], [0, 1, 9, 8], [0, 0, 7, 9]]
    >>> model = BNTMTransformer(2, random_state=0).fit(X)
    >>> model.components_.shape, model.converged_
    ((2, 4), True)
    """

    _sticks, _recurrent = BetaSticks, False


@documented
class BRNTMTransformer(_StickBreakingModel):
    """`BNTMTransformer` with an LSTM that corrects each stick in the light of those before it.

    The recurrent layer is a reconstruction from a short published description.

    {sections}

    Examples
    --------
    >>> from sktopic import BRNTMTransformer
    >>> model = BRNTMTransformer(3, random_state=0)
    >>> for chunk in [[9, 7, 0, 0], [8, 9, 0, 1]], [[0, 1, 9, 8], [0, 0, 7, 9]]:
    ...     _ = model.partial_fit(chunk)
    >>> model.n_samples_seen_
    4
    """

    _sticks, _recurrent = BetaSticks, True


@documented
class WeibullTransformer(_DirichletModel):
    """A neural topic model with Weibull topic weights under a Gamma prior (Zhang et al. 2018).

    This is WHAI with one layer and with the weights scaled to proportions, whose prior is then a
    Dirichlet. The topics are learned by gradient ascent, not by sampling.

    {sections}

    Examples
    --------
    >>> from sktopic import WeibullTransformer
    >>> X = [[9, 7, 0, 0], [8, 9, 0, 1], [0, 1, 9, 8], [0, 0, 7, 9]]
    >>> topic = WeibullTransformer(2, random_state=0).fit_transform(X).argmax(axis=1)
    >>> (topic == topic[0]).tolist()
    [True, True, False, False]
    """

    def _latent(self, architecture: dict[str, Any]) -> Latent:
        return Weibull(architecture["n_components"], architecture["doc_topic_prior"])


@documented
@dataclass(eq=False, repr=False)
class ProdLDATransformer(_DirichletModel):
    """A neural topic model with logistic-normal proportions (Srivastava and Sutton 2017).

    The defaults are not the published baseline, which is
    ``ProdLDATransformer(word_weighting=None, diversity=0, coherence=0)``. Those settings with
    ``decoder="embedding"`` and ``doc_topic_prior=1`` are ETM.

    {sections}

    Examples
    --------
    >>> from sktopic import ProdLDATransformer
    >>> X = [[9, 7, 0, 0], [8, 9, 0, 1], [0, 1, 9, 8], [0, 0, 7, 9]]
    >>> model = ProdLDATransformer(2, random_state=0).fit(X)
    >>> model.inverse_transform(model.transform(X)).sum(axis=1)
    array([1., 1., 1., 1.])
    """

    _: KW_ONLY
    decoder: str = "product"

    def _latent(self, architecture: dict[str, Any]) -> Latent:
        return LogisticNormal(architecture["n_components"], architecture["doc_topic_prior"])


@documented
@dataclass(eq=False, repr=False)
class NVDMTransformer(NeuralTopicModel):
    """The neural variational document model (Miao, Yu and Blunsom 2016).

    Its latent vector is Gaussian, not a set of proportions: `transform` returns its mean, and
    `decoder` must be "product". A topic is the word distribution far out along one latent axis.

    The defaults are not the published baseline, which is
    ``NVDMTransformer(word_weighting=None, diversity=0, coherence=0)``. Those settings with
    `coherence` above 0 and `word_vectors` are NTM-R.

    {sections}

    Examples
    --------
    >>> from sktopic import NVDMTransformer
    >>> X = [[9, 7, 0, 0], [8, 9, 0, 1], [0, 1, 9, 8], [0, 0, 7, 9]]
    >>> NVDMTransformer(2, random_state=0).fit_transform(X).shape
    (4, 2)
    """

    _: KW_ONLY
    decoder: str = "product"

    _parameter_constraints = _PRODUCT_ONLY  # type: ignore[misc]
    _gives_proportions = False

    def _latent(self, architecture: dict[str, Any]) -> Latent:
        return Gaussian(architecture["n_components"])
