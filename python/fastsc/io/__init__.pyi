from .dataset import Dataset as Dataset
from .edges import load_edges as load_edges
from .loading import load as load
from .options import ReadError as ReadError
from .variables import load_array as load_array
from .writing import write_table as write_table
