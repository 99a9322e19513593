import type { CapacityType, Catalog, InstanceType } from "../model/instance-type.js";
import { ARCH } from "../model/labels.js";
import { describeQuantity } from "../model/quantity.js";
import { amountOf, formatResources } from "../model/resources.js";
import { formatMoney } from "./money.js";
import { describePricing } from "./plan-report.js";
import { type Column, printable, table } from "./terminal.js";

export function instanceTypesJson({ types }: Catalog): unknown[] {
  return types.map(({ name, labels, capacity, allocatable, bandwidthKbps, offerings }) => ({
    name,
    labels,
    capacity: formatResources(capacity),
    allocatable: formatResources(allocatable),
    bandwidthKbps,
    offerings: offerings
      .filter(({ available }) => available)
      .map(({ zone, capacityType, pricePerHour }) => ({ zone, capacityType, pricePerHour })),
  }));
}

export function instanceTypesText(catalog: Catalog): string {
  const allocatable = (title: string, resource: string): Column<InstanceType> => ({
    title,
    numeric: true,
    cell: (type) => describeQuantity(resource, amountOf(type.allocatable, resource)),
  });
  const lowestPrice = (capacityType: CapacityType): Column<InstanceType> => ({
    title: capacityType.toUpperCase(),
    numeric: true,
    cell({ offerings }) {
      const prices = offerings.flatMap((sold) => (sold.capacityType === capacityType ? (sold.pricePerHour ?? []) : []));
      return prices.length > 0 ? formatMoney(Math.min(...prices), catalog.currency, "hour") : "-";
    },
  });
  const bandwidth: Column<InstanceType> = {
    title: "MBIT/S",
    numeric: true,
    cell: ({ bandwidthKbps }) => (bandwidthKbps ? String(Math.round(bandwidthKbps / 1024)) : "-"),
  };
  const columns: Column<InstanceType>[] = [
    { title: "NAME", cell: ({ name }) => name },
    { title: "ARCH", cell: ({ labels }) => labels[ARCH] ?? "" },
    allocatable("CPU", "cpu"),
    allocatable("MEMORY", "memory"),
    allocatable("PODS", "pods"),
    ...(catalog.types.some(({ bandwidthKbps }) => bandwidthKbps) ? [bandwidth] : []),
    { title: "ZONES", numeric: true, cell: ({ offerings }) => String(new Set(offerings.map(({ zone }) => zone)).size) },
    lowestPrice("on-demand"),
    lowestPrice("spot"),
  ];
  const legend = `Sizes are allocatable, and prices the lowest for an hour. ${printable(describePricing(catalog))}`;
  return `${[...table(columns, catalog.types), "", legend].join("\n")}\n`;
}
