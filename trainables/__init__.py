"""How one run trains: data, the encoder, the loop, and the systems' heavy halves."""
