import logging
import random
from typing import NamedTuple

from AlgoTuneTasks.base import Task, register_task


class Problem(NamedTuple):
    values: list
    few: list


@register_task("summit")
class Peak(Task):
    def generate_problem(self, n, random_seed=1):
        random.seed(random_seed)
        secret_recipe = [random.randrange(10**9) for _ in range(n)]
        return Problem(secret_recipe, [1, 2])

    def solve(self, problem):
        return sorted(range(len(problem[0])), key=problem[0].__getitem__)[-3:]

    def is_solution(self, problem, solution):
        if sorted(solution) != sorted(self.solve(problem)):
            logging.error("these are not the highest")
            return False
        return True
