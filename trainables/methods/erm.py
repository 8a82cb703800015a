"""Empirical risk minimisation: plain fine-tuning."""

from trainables.methods.method import Method


class Erm(Method):
    name = "erm"
