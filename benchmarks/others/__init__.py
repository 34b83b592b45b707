"""The crawlers that `speed` compares with. Each is run as: python -m MODULE WORK SEED..."""
