"""NTRUEncrypt with SVES padding."""
