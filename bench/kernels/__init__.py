"""The peers' kernels. These modules import only their own compiler."""
