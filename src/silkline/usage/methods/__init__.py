"""Ways to score every page for someone who likes a few. `blend.METHODS` names them."""
