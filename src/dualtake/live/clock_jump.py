"""Samples far from the drive's clock, held until it shows whether the clock went with them."""

from dualtake.live.reading.samples import Block

LONGEST_GAP = 600.0  # s; after a longer one, a new drive begins
_STEADY_STEP = 5.0  # s between moments that still show a running clock
_FEWEST_MOMENTS = 5
_MOST_SAMPLES = 2_000_000


class ClockJump:
    def __init__(self, block: Block, clock: float, slack: float) -> None:
        self.blocks = [block]
        self.first, self.last = block.first, block.last
        self.ahead = block.first > clock
        self.is_gap = self.ahead and block.first - clock <= LONGEST_GAP
        self._clock, self._slack = clock, slack
        self._samples = 0
        self._steady_since, self._moments = block.first, block.moments

    def extend(self, block: Block) -> bool:
        """Add the block, if it is on the same clock as the others."""
        if not (
            self.last - self._slack <= block.first <= self.first + LONGEST_GAP
            and (block.first > self._clock) == self.ahead
            and self._samples < _MOST_SAMPLES
        ):
            return False
        self.blocks.append(block)
        # A block weighs about as much as ten samples.
        self._samples += 10 + sum(len(times) + 2 for _, times, _ in block.columns)
        if block.first - self.last > _STEADY_STEP:
            self._steady_since, self._moments = block.first, 0
        if block.last > self.last:
            self.last = block.last
            self._moments += block.moments
        return True

    def has_run(self, seconds: float) -> bool:
        return self._moments >= _FEWEST_MOMENTS and self.last - self._steady_since >= seconds
