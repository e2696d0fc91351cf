# FORWARD
from sc2agents.viewing.videos import film_episode as film_episode
