"""The types that the stages pass on. Metres and radians; upright frames have z up."""
