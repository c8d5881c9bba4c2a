"""Prepares a claim for the models, and flags those whose verdict deserves less trust."""
