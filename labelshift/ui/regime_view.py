"""The Race page's view of what `regime` has found."""

import streamlit as st

from labelshift.experiment.standings import Standings
from labelshift.plots.regimes import (
    LEAST_SHARE_SHOWN,
    MOST_CLASSES_SHOWN,
    mixes_figure,
    shown_regimes,
    timeline_figure,
)
from labelshift.ui.charts import show_chart


def show_regimes(standings: Standings) -> None:
    """Nothing, unless `regime` has raced."""
    regimes = next((lane.regimes for lane in standings.lanes if lane.regimes), None)
    if regimes is None:
        return
    shown = shown_regimes(regimes)
    st.subheader("The regimes that it has found", anchor=False)
    if not len(shown):
        st.write(
            "Regime has settled on no mix here, and has followed the stream with its short "
            "memories instead. Give it more rounds, or mixes that last or come back."
        )
        return
    found = "one mix, which explains" if len(shown) == 1 else f"{len(shown)} mixes, which explain"
    returned = regimes.returned[shown].any() and not standings.course.replay
    st.markdown(
        f"Without a label, Regime has remembered {found} **{regimes.shares[shown].sum():.0%}** of "
        "the run."
        + " It knew a mix again when that came back, where a window must learn it anew."
        * bool(returned)
        + " If this is not label shift, a regime is not a true class mix."
        * bool(standings.course.replay),
        width=900,
    )
    when, what = st.columns([3, 2], gap="medium")
    with when:
        st.markdown("**When it believed each**")
        show_chart(timeline_figure(regimes, standings), "When each regime was believed")
    with what:
        st.markdown(
            "**What each one is**, in percent"
            + ", for the largest classes" * (len(standings.class_names) > MOST_CLASSES_SHOWN)
        )
        show_chart(mixes_figure(regimes, standings.class_names), "Each regime's class mix")
    st.caption(
        "The stronger the colour, the firmer the belief. These are the first seed's. Regimes that "
        f"explain under {LEAST_SHARE_SHOWN:.0%} are left out. A slow drift shows as a staircase of "
        "regimes, or as none."
    )
    with st.expander("How it works", type="compact"):
        st.latex(
            r"w_i \leftarrow w_i \sum_k m_i[k]\,\frac{f(x)[k]}{q_0[k]}, \qquad "
            r"p = \sum_i w_i\, m_i \Big/ \sum_i w_i"
        )
        st.write(
            "Regime is a hidden Markov filter. It holds 30 guesses $m_i$ at the mix, each believed "
            "with a weight $w_i$: 14 follow the stream with memories from short to long, and 16 "
            "remember earlier mixes. Each row reweighs them by its likelihood, and improves them "
            "by a step of online EM. It also learns how long mixes last. It has no theorem."
        )
