"""Each item's best partners, from the baskets alone and with no threshold."""
