"""What every other part shares: the records, the protocols, and scikit-learn's conventions."""
