"""What happens in the world, a file for each rule. `loop` plays them in turn."""
