"""IGLMS and the four models it is compared with (Xie et al., SDM 2016)."""
