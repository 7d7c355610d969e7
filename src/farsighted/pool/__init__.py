"""The items to choose from: their views, their scaling, and passes over them."""
