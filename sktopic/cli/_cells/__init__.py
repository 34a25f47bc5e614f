"""What people write in cells: texts, ratings, labels and dates."""
