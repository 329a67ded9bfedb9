"""`regime`'s filter again, with its chain written out as a matrix."""

import numpy as np

from labelshift.learners import regime_filter as design

N, T = design.N_GUESSES, design.N_TRACKERS
IS_TRACKER = np.arange(N) < T


class Twin:
    def __init__(self, source, faint):
        self.faint = faint
        self.source, self.smoothing = source, design.FIRST_SMOOTHING
        self.beliefs, self.counts = np.eye(N)[0], np.zeros((N, len(source)))
        self.ages, self.uses = np.zeros(N), np.zeros(N)
        self.switches, self.exposures = np.zeros((N, design.N_AGES)), np.zeros(design.N_AGES)
        self.unexplained = self.n_rows = self.n_merges = 0

    def mixes(self):
        smoothed = self.counts + self.smoothing * len(self.source) * self.source
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    def step(self, evidence):
        prior = self.beliefs @ self.mixes()
        self.observe(evidence)
        self.n_rows += 1
        self.open()
        if self.n_rows % design.REVIEW_ROWS == 0:
            self.review()
        self.switch()
        return prior

    def observe(self, evidence):
        mixes, mass = self.mixes(), self.smoothing * len(self.source)

        # By the complex step: the slope of the log-likelihood in the log of the pseudo-counts.
        smoothed = self.counts + mass * np.exp(1e-30j) * self.source
        slope = np.log(self.beliefs @ (smoothed @ evidence / smoothed.sum(axis=1))).imag / 1e-30

        posteriors = mixes * evidence / (mixes @ evidence)[:, None]
        self.beliefs = self.beliefs * (mixes @ evidence) / (self.beliefs @ mixes @ evidence)
        weights = np.where(IS_TRACKER, 1, self.beliefs)
        told = ((posteriors - mixes) ** 2).sum(axis=1) / (1 - (mixes**2).sum(axis=1))
        lost = 1 / design.MEMORIES + np.maximum(1 - told, -1) / (self.counts.sum(axis=1) + mass + 2)
        self.counts += weights[:, None] * (posteriors - lost[:, None] * self.counts)
        totals, roots = self.counts.sum(axis=1, keepdims=True), np.sqrt(mixes)
        further = roots * ((posteriors - mixes) / roots @ self.faint.T @ self.faint)
        further -= mixes * further.sum(axis=1, keepdims=True)
        self.counts = np.maximum(self.counts + weights[:, None] * further, 0)
        self.counts *= totals / np.maximum(self.counts.sum(axis=1, keepdims=True), 1e-300)
        self.ages += IS_TRACKER | (self.uses > 0)
        self.uses += self.beliefs * ~IS_TRACKER
        self.unexplained += self.beliefs[:T].sum()
        self.smoothing *= np.exp(design.SMOOTHING_RATE * min(slope, 3))
        self.smoothing = np.clip(self.smoothing, design.LEAST_SMOOTHING, design.MOST_SMOOTHING)

    def switch(self):
        bins = (design.AGES_AN_OCTAVE * np.log2(1 + self.ages / design.AGE_UNIT)).astype(int)
        np.add.at(self.exposures, bins, self.beliefs)
        seen = self.beliefs @ self.switches + design.FIRST_SWITCHES
        hazards = np.minimum(seen / (self.exposures + design.FIRST_EXPOSURES), 0.5)[bins]
        near, new = design.NEAR * IS_TRACKER / T, design.NEW * np.eye(N)[0]
        back = (1 - design.NEAR - design.NEW) * self.uses / (self.uses.sum() or 1)
        landing = near + new + back * (1 - np.eye(N))
        leaving = self.beliefs * hazards
        jumps = leaving[:, None] * landing / landing.sum(axis=1, keepdims=True)
        settling = design.SETTLING / design.MEMORIES * (np.arange(N) < T - 1)
        stays = (self.beliefs - leaving)[:, None] * (
            np.diag(1 - settling) + np.diag(settling[:-1], 1)
        )
        self.beliefs = (stays + jumps).sum(axis=0)
        stayed, jumped = (flow / np.maximum(self.beliefs, 1e-300) for flow in (stays, jumps))

        shares, totals = leaving / leaving.sum(), np.maximum(self.counts.sum(axis=1), 1e-300)
        left = np.outer(
            np.minimum(design.MEMORIES, 1 / (shares @ (1 / totals))), shares / totals @ self.counts
        )
        neared = jumped.sum(axis=0) * near / np.maximum(near + new, 1e-300)
        self.counts[:T] = (stayed.T @ self.counts + neared[:, None] * left)[:T]
        carried = shares @ (self.switches + np.eye(design.N_AGES)[bins])
        self.switches = stayed.T @ self.switches + np.outer(jumped.sum(axis=0), carried)
        self.ages = stayed.T @ self.ages

    def open(self):
        tracked = self.beliefs * IS_TRACKER
        if (
            self.unexplained >= design.OPENING_ROWS * (len(self.source) / 10) ** 0.5
            and tracked.sum() > 0.5
        ):
            new = T + self.uses[T:].argmin()
            for values in (self.counts, self.switches, self.ages):
                values[new] = tracked @ values / tracked.sum()
            self.beliefs += design.OPENING_SHARE * (tracked.sum() * np.eye(N)[new] - tracked)
            self.uses[new], self.unexplained = design.FIRST_USE, 0

    def review(self):
        for i in range(T, N):
            for j in range(T, i):
                if not (self.uses[i] and self.uses[j]):
                    continue
                totals = self.counts[[i, j]].sum(axis=1)
                roots = np.sqrt(self.counts[[i, j]] / totals[:, None])
                noise = (len(self.source) - 1) * (1 / totals).sum()
                if 4 * ((roots[0] - roots[1]) ** 2).sum() < noise + design.SAME:
                    for values in (self.switches, self.ages):
                        values[j] = np.average(values[[i, j]], 0, self.beliefs[[i, j]])
                    for values in (self.counts, self.beliefs, self.uses):
                        values[j], values[i] = values[i] + values[j], 0
                    self.ages[i], self.n_merges = 0, self.n_merges + 1
        self.uses *= design.USE_KEPT
        self.switches *= design.SWITCHES_KEPT
        self.exposures *= design.SWITCHES_KEPT
