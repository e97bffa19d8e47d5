"""From loads and rules to a plan."""

from collections.abc import Mapping, Sequence

from generator.plan.batches import Batch, sort_into_batches
from generator.plan.durations import durations_of
from generator.plan.faults import Fault, Unplannable
from generator.plan.flat import plan_flat
from generator.plan.inputs import UNTUNED, BatchRules, BatchTuning, Slot, Tuning, Work
from generator.plan.layers import plan_layers
from generator.plan.schedule import BatchPlan, Plan

__all__ = ["Fault", "Unplannable", "make_plan", "plan_batch"]


def make_plan(loads: Sequence[Work], batches: Sequence[BatchRules], tuning: Tuning = UNTUNED) -> Plan:
    """The same plan for the same loads in any order. Raises `Unplannable` with every fault."""
    seconds = durations_of(loads, tuning.measured()).seconds
    return Plan(
        {
            batch.rules.name: plan_batch(batch, tuning.batches.get(batch.rules.name), seconds)
            for batch in sort_into_batches(loads, batches)
        }
    )


def plan_batch(batch: Batch, tuned: BatchTuning | None, seconds: Mapping[str, float]) -> BatchPlan:
    """Lanes that were tuned for another layout or thread count are dropped, and planned again from the times."""
    slots: Mapping[str, Slot] | None = None
    if tuned is not None:
        slots = tuned.slots if tuned.fits(batch.rules) else {}
    layout = plan_flat if batch.rules.layout == "flat" else plan_layers
    jobs = layout(batch, slots, seconds) if batch.loads else []
    return BatchPlan(batch.rules.name, batch.after, tuple(jobs), batch.solve_orders)
