"""The commands of `fmstart`: their flags, help and output."""
