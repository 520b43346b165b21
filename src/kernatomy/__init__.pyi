from .errors import InputError as InputError
from .geometry.grid import Grid as Grid
from .geometry.image import Image as Image
from .geometry.resample import resample as resample
from .geometry.transform import Affine as Affine
from .geometry.transform import Chain as Chain
from .geometry.transform import Transform as Transform
from .io.images import read_image as read_image
from .io.images import write_image as write_image
from .kernels.regions import RegionKernel as RegionKernel
from .kernels.stationary import Gaussian as Gaussian
from .kernels.stationary import WendlandC0 as WendlandC0
from .kernels.stationary import WendlandC2 as WendlandC2
from .kernels.stationary import WendlandC4 as WendlandC4
from .learning.classifier import MultipleKernelClassifier as MultipleKernelClassifier
from .learning.mkl import fit_mkl as fit_mkl
from .registration.register import register as register
from .shape.autodiffusion import autodiffusion as autodiffusion
from .shape.descriptors import HeatDescriptor as HeatDescriptor

__version__: str
