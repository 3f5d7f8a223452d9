"""How pocket is made: speak, pack, encode, train, then study."""
