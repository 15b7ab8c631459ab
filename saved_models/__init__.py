"""Pretrained models, installed as gsmodels.saved_models."""
