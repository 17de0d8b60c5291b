"""Models, each composed of a backbone, an encoder part and a decoder head (see `systems`)."""
