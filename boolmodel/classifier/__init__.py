"""The classifiers that users fit, on three shared steps: extract, measure and predict."""
