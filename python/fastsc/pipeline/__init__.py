"""The stages that estimators share, as base classes."""
