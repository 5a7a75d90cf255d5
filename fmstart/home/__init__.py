"""The files of a firstmate home: bytes in, typed values out."""
