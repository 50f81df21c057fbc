"""Avro: fastavro reads any schema, and a kernel reads the usual types sooner."""
