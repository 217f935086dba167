"""How far to trust a model: which labels can vouch for it, and what they say."""

from stsemi.algorithms.trust.cross_validation import cross_validated_trust
from stsemi.algorithms.trust.estimates import Estimate, Trust

__all__ = ["Estimate", "Trust", "cross_validated_trust"]
