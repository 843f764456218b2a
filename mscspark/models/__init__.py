"""Prediction with the per-modal SVMs and FCA diagrams, and the bundle that stores them."""
