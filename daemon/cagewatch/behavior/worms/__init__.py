"""The measures of worms, from their midlines. docs/worm-measures.md defines each."""

PX_DECIMALS, WIDTH_DECIMALS, CM_DECIMALS = 2, 1, 5
"""What files, the store and the wire keep of a midline."""
