from dataclasses import dataclass

from ..counting import logic
from ..engine import setting
from .products import ProductEngine, commands, timing


@dataclass(frozen=True, kw_only=True)
class ToyEngine(ProductEngine):
    name = "toy"
    folder = "engines/toy"

    n: int = setting(range(16, 1024), tag="-{}", slot="max_n")
    addend_words: int = setting((32, 512), 32)

    def cpp_design(self):
        arguments = f"{self.n}, {self.addend_words}, {self.bus_bits}, {self.coefficient_bits}"
        return f"toy::Design<{arguments}>"

    # Its limits and its commands.

    def shape_exceeded(self, n, weights):
        if n != self.n:
            return f"takes only N = {self.n}, not {n}"
        if len(weights) != 1 or weights[0] > n:
            return "takes one list of up to N indices"
        return None

    def encode(self, product):
        entries = self.payload(*commands.list_blocks(product), filler=commands.SKIP)
        length = sum(block.shape[-1] for block in entries)
        writer = self.writer(product)
        each = [writer.header("load"), *writer.operand(product.h)]
        each += [writer.header("product", entries=length), *entries, *writer.addend()]
        return writer.frame([commands.Columns(product.count, each)])

    # Its clocks: the arithmetic alone, a product in a long batch and by itself, and a deadline.

    def floor(self, n, weights):
        return n * weights[0]

    def steady_clocks(self, n, weights, result_bits, key_per_operation):
        list_words = max(1, self.words(weights[0]))
        return 2 + 2 * self.words(n) + list_words * (1 + self.slots * n)

    def clocks_alone(self, n, weights):
        last_sum = timing.arrival(1) + self.steady_clocks(n, weights, 16, True) - 1
        return timing.call_clocks(last_sum)

    def clock_bound(self, n, weights):
        return 2 * self.clocks_alone(n, weights)

    # Its area, counted from the source, and the points that a sweep should try.

    def area_parts(self, family):
        bits = self.n * self.coefficient_bits
        return {"control": logic(2000, 2000), "ring": logic(3 * bits, 2 * bits)}

    @classmethod
    def sweep_axes(cls, n, q):
        return {"n": [n], "bus_bits": [64, 128]}
