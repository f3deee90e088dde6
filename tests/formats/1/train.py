import random


class Train:
    def __init__(self, params, seed):
        self.params, self.done = params, 0

    def step(self):
        self.done += 1
        if self.params.get("x", 0) > 0.7:
            raise ValueError("x is too large")
        score = self.params.get("x", 0) - 1 / self.done + random.gauss(0, 0.01)
        return {"score": score, "unknown": float("nan")}

    def state_dict(self):
        return self.done

    def load_state_dict(self, state):
        self.done = state

    def test(self):
        return {"test_score": self.params.get("x", 0) + random.gauss(0, 0.01)}
