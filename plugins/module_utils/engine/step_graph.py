"""Turn the objects of a batch into steps for the scheduler, and say which step waits for which."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection
from dataclasses import replace

from ..cluster.errors import Cause, ClusterError
from ..common.errors import SlipwayError
from ..common.graphs import reachable
from ..common.objects import POD_OWNERS, WEBHOOKS, Identity, Json, dig, is_built_in
from ..plan.admission import Admission, service_of, webhooks_for
from ..plan.allocations import Allocation, allocations_of, movable_ports, on_spare_ports, services_among
from ..plan.order import Dependencies, apply_tier, intercepts
from ..plan.target import Target
from ..transforms.restarts import used_by
from .context import Context, step_for
from .dependency_wait import DependencyWait
from .scheduler import Step
from .snapshot import Snapshot
from .webhook_wait import WebhookWait, find_back_end


class StepGraph:
    """The dependencies that the input declares come first. Any other is left out if it would close a cycle."""

    def __init__(
        self,
        context: Context,
        dependencies: Dependencies,
        snapshot: Snapshot,
        targets: Collection[Target],
        attempt: Callable[[Target], None],
    ) -> None:
        self.steps = {each: step_for(each, attempt, apply_tier(each.identity)) for each in targets}
        self._context = context
        self._journal = context.journal
        self._dependencies = dependencies
        self._snapshot = snapshot
        self._attempt = attempt
        self._admission = Admission(list(dependencies.by_identity.values()))
        self._configurations = [each for each in targets if each.identity.built_in_kind in WEBHOOKS]
        self._back_end = functools.cache(functools.partial(find_back_end, context, self._admission))
        self._waits: dict[Identity, DependencyWait] = {}
        self._webhook_waits: list[WebhookWait] = []
        self._detours: dict[Step, Target] = {}

    def run(self) -> None:
        for target, step in self.steps.items():
            step.may_need_others = True
            self._add_declared_needs(target, step)
        for target, step in self.steps.items():
            for need in (*self._dependencies.holders_of(target), *self._dependencies.config_of(target)):
                if need in self.steps:
                    step.try_to_follow(self.steps[need])
        self._order_services()
        self._order_around_webhooks()
        self._free_tiers()
        # What was read of these would be out of date after a long wait.
        self._snapshot.forget(*(each for each in self.steps if self._declared(each)))
        self._context.run_steps(self.steps, self._other_steps())
        for wait in self._all_waits():
            wait.record_outcome()
        for step, service in self._detours.items():
            if step.error:
                self._journal.fail(service, step.error)

    def _all_waits(self) -> list[DependencyWait | WebhookWait]:
        return [*self._waits.values(), *self._webhook_waits]

    def _other_steps(self) -> list[Step]:
        return [*(each.step for each in self._all_waits()), *self._detours]

    def _add_declared_needs(self, target: Target, step: Step) -> None:
        namespace, crd = self._dependencies.namespace_of(target), self._dependencies.crd_of(target)
        if namespace in self.steps:
            step.needs.append(self.steps[namespace])
        needs = [crd.identity, *self._declared(target)] if crd else self._declared(target)
        for identity in dict.fromkeys(needs):
            if identity not in self._waits:
                awaited = self._dependencies.by_identity.get(identity)
                self._waits[identity] = DependencyWait(self._context, identity, awaited)
                self._waits[identity].step.needs = [self.steps[awaited]] if awaited in self.steps else []
            step.needs.append(self._waits[identity].step)

    def _declared(self, target: Target) -> list[Identity]:
        """Return the objects that the target names in `depends-on`."""
        if self._journal[target].succeeded and target.identity.built_in_kind == "Namespace":
            # It was applied ahead of the order, for the bundle's record.
            return []
        return self._dependencies.declared[target]

    def _free_tiers(self) -> None:
        """Keep a step from holding back later tiers if what it waits for may be in one of them."""
        waiting = [
            step
            for target, step in self.steps.items()
            if self._dependencies.declared[target] or not step.holds_back_higher_tiers
        ]
        dependents: dict[Step, list[Step]] = {}
        for step in (*self.steps.values(), *self._other_steps()):
            for need in step.needs:
                dependents.setdefault(need, []).append(step)
        delayed = reachable(waiting, dependents)
        for step in delayed:
            step.holds_back_higher_tiers = False
        # A webhook that overtook its own back end would keep it out for good.
        for configuration in self._configurations:
            for target, step in self.steps.items():
                if (
                    step in delayed
                    and target.identity.built_in_kind in (*POD_OWNERS, "Pod")
                    and intercepts(configuration, target)
                ):
                    self.steps[configuration].try_to_follow(step)

    def _order_services(self) -> None:
        """Have a Service follow the one whose node port or cluster IP it takes over."""
        services = services_among(self.steps)
        wanted = {allocation: each for each in services for allocation in sorted(allocations_of(each.body))}
        if len(services) < 2 or not wanted:
            return
        self._snapshot.complete(services)
        held = {allocation: each for each in services for allocation in allocations_of(self._snapshot.peek(each))}
        for allocation, taker in wanted.items():
            holder = held.get(allocation, taker)
            if holder is not taker and not self.steps[taker].try_to_follow(self.steps[holder]):
                self._add_detour(holder, taker, allocation, {*wanted, *held})

    def _add_detour(self, holder: Target, taker: Target, allocation: Allocation, taken: set[Allocation]) -> None:
        """Break a swap of node ports: the holder moves to spare ports first, and to its own at the end."""
        live = self._snapshot.peek(holder)
        ports = movable_ports(holder.body) - allocations_of(live)
        detour = next((step for step, service in self._detours.items() if service is holder), None)
        if detour is None:
            move = functools.partial(self._move_aside, holder, ports, taken)
            # The other Services are in its own tier.
            needs = [each for each in self.steps[holder].needs if each.tier < self.steps[holder].tier]
            detour = replace(self.steps[holder], run=move, needs=needs)
            self._detours[detour] = holder
            self.steps[holder].needs.append(detour)
        if not (ports and allocation in movable_ports(live) and self.steps[taker].try_to_follow(detour)):
            raise SlipwayError(
                f"{taker.source}: {taker.identity} asks for {allocation} of {holder.identity}, which in turn has to "
                "wait for it; give one of them a free value in a run of its own first"
            )

    def _move_aside(self, service: Target, ports: set[Allocation], taken: set[Allocation]) -> None:
        final, refusal = self._journal[service].target, SlipwayError("there is no spare node port for the swap")
        try:
            for body in on_spare_ports(final.body, ports, taken):
                self._journal.set_target(replace(final, body=body))
                try:
                    self._attempt(service)
                except ClusterError as error:
                    if error.cause is not Cause.INVALID or not error.field.endswith(".nodePort"):
                        raise
                    refusal = error
                else:
                    return
            raise refusal
        finally:
            self._journal.set_target(final)

    def _order_around_webhooks(self) -> None:
        """Have custom resources wait for the webhooks that name their kind. Other webhooks still come after them."""
        kinds: dict[tuple[str, str], list[Target]] = {}
        for each in self.steps:
            if self._configurations and not is_built_in(each.identity.group):
                kinds.setdefault((each.identity.group, self._plural_of(each)), []).append(each)
        pairs = list(itertools.product(self._configurations, kinds))
        for configuration, kind in pairs:
            if webhooks := webhooks_for(configuration, *kind, by_name=True):
                later = [each for each in kinds[kind] if not self._admission.is_meant_to_go_first(each, configuration)]
                if later:
                    self._add_webhook_wait(configuration, webhooks, later)
        for configuration, kind in pairs:
            if webhooks_for(configuration, *kind, by_name=False):
                for step in map(self.steps.__getitem__, kinds[kind]):
                    if not step.holds_back_higher_tiers:
                        self.steps[configuration].try_to_follow(step)

    def _plural_of(self, resource: Target) -> str:
        crd = self._dependencies.crd_of(resource)
        if resource.resource:
            return resource.resource.plural
        return str(dig(crd.body, "spec", "names", "plural")) if crd else ""

    def _add_webhook_wait(self, configuration: Target, webhooks: list[Json], resources: list[Target]) -> None:
        """Have resources wait for a webhook, except those without which the webhook's back end would never start."""
        self._snapshot.complete([configuration, *resources])
        has_new = any(self._snapshot.peek(each) is None for each in (configuration, *resources))
        services = list(dict.fromkeys(filter(None, map(service_of, webhooks))))
        workloads: list[Target] = []
        for service in services:
            # An unchanged run must not ask the cluster.
            found = self._back_end(service) if has_new else self._admission.workloads_of(service)
            if found is None:
                self._context.warn(
                    f"{resources[0].identity} does not wait for {configuration.identity}, "
                    f"since neither the input nor the cluster has pods for its {service}"
                )
                return
            workloads += found
        used = [identity for each in workloads for identity in used_by(each.identity, each.body)]
        needs = [configuration, *workloads, *map(self._dependencies.by_identity.get, [*services, *used])]
        wait = WebhookWait(self._context, configuration, webhooks)
        wait.step.needs = [self.steps[each] for each in dict.fromkeys(needs) if each in self.steps]
        self._webhook_waits.append(wait)
        for resource in resources:
            is_needed = any(self._admission.uses_product_of(each, resource) for each in workloads)
            if not is_needed and self.steps[resource].try_to_follow(wait.step):
                wait.resources[resource] = self._snapshot.peek(resource)
                self.steps[resource].holds_back_higher_tiers = False
