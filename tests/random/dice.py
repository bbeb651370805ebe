"""Seeded choices, made in a tree so that one part of a case can be pruned and the rest stay."""

import random
from contextlib import contextmanager


class Dice:
    def __init__(self, seed, pruned=frozenset()):
        self.pruned, self.visited = pruned, []
        self.path, self.children = str(seed), 0
        self.random = random.Random(self.path)

    @contextmanager
    def part(self):
        """Gives what is chosen inside a stream of its own. Yields False if it is pruned."""
        path = f"{self.path}.{self.children}"
        outer = self.path, self.children + 1, self.random
        self.path, self.children, self.random = path, 0, random.Random(path)
        if path not in self.pruned:
            self.visited.append(path)
        yield path not in self.pruned
        self.path, self.children, self.random = outer

    def chance(self, probability):
        return self.random.random() < probability

    def between(self, least, most):
        return self.random.randint(least, most)

    def pick(self, options):
        return options[int(self.random.random() * len(options))]

    def weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def some(self, items, probability):
        return tuple(item for item in items if self.chance(probability))

    def first_that_applies(self, weights, *arguments):
        """Calls the weighted functions in random order, until one returns something."""
        left = {function: weight for function, weight in weights.items() if weight}
        while left:
            function = self.weighted(left)
            if made := function(*arguments):
                return made
            del left[function]
        return None
