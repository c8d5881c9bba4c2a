"""Everything that touches Ray: start-up, actor pools, the shard runner, the trainer."""
