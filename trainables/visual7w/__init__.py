"""Visual7W telling (Zhu et al., 2016): choose the right one of four answers."""
