"""Pictures of a tree. `outline` decides what is shown, and each format draws that."""
