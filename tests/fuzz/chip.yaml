# A seed with each form that a chip file has.
format_version: 1
base: systolic
name: "mine \u00e9"
sdla_class: sdla
clock: &fast 2,5 GHz
price: $1,234,567
dram: {efficiency: 85%, capacity: {value: 192 GB, basis: assumed, note: *fast}}
cluster:
  tiles: 8
  sram.size: 0
network: {port_rate: 400Gb/s, tray: {chips: 4, links: 3}, switch.ports: 2, rack.chips: 8}
known_error: [{name: gemm, mean_error: 0.05}]
routes:
  - {engine: tile.dma, between: [tile, cluster], crosses: [cluster.noc]}
  - {engine: cluster.dma, between: [dram, cluster]}
