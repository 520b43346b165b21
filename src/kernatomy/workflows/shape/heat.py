"""Heat in masks that the user holds."""

from kernatomy.shape.descriptors.transformer import HeatDescriptor as HeatDescriptor
from kernatomy.shape.heat.autodiffusion import autodiffusion as autodiffusion
