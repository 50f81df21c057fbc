# From the repository's root: docker build -f deploy/image/Dockerfile -t stream-miner .
FROM python:3.11-slim AS base

FROM base AS build
RUN pip install --no-cache-dir uv==0.14.0
WORKDIR /src
COPY . .
# The processor to compile for, by its LLVM name. Default: x86-64-v3, or generic on Arm.
ARG CPU=""
RUN deploy/image/install.sh /opt/stream-miner $CPU

FROM base
COPY --from=build /opt/stream-miner /opt/stream-miner
ENV PATH=/opt/stream-miner/bin:$PATH \
    STREAM_MINER_HOST=0.0.0.0 \
    STREAM_MINER_PORT=8080
USER 10001:10001
EXPOSE 8080
ENTRYPOINT ["stream-miner"]
CMD ["--help"]
