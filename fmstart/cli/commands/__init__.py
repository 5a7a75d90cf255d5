"""The commands of `fmstart`: their flags, help and output. `fmstart.operator` does the work."""
