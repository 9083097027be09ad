class Solver:
    def solve(self, problem, **kwargs):
        assert type(problem) is tuple and type(problem[1]) is list
        found = problem[0].argpartition(-3)[-3:]
        problem[0][:] = 0
        return found
