# FORWARD
from sc2agents.distributed.ray_cluster import RayWorkers as RayWorkers
from sc2agents.distributed.ray_cluster import cluster_cpus as cluster_cpus
from sc2agents.distributed.ray_cluster import nodes_with_cpus as nodes_with_cpus
