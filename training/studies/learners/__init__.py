"""Models that the libraries lack, behind scikit-learn's interface."""
