"""Who decides when to quit: a model a file. Nothing else asks for a model's name."""

from twin.experiment.world.viewers import digitwise, logged, nobody, population, twins

MODELS = {
    "twins": twins.MODEL,
    "population": population.MODEL,
    "digitwise": digitwise.MODEL,
    "logged": logged.MODEL,
    "none": nobody.MODEL,
}
