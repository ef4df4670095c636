FROM python:3.11-slim

# For the GPU worker: cupy-cuda12x[ctk] or cupy-cuda13x[ctk].
ARG CUPY=""

# rasterio's wheel links to the system's expat.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/*
COPY requirements.txt /source/
RUN pip install --no-cache-dir -r /source/requirements.txt $CUPY
COPY . /source/
RUN pip install --no-cache-dir --no-deps /source \
    && useradd --create-home shipsight && install -d -o shipsight /data

USER shipsight
ENV SHIPSIGHT_HOME=/data HF_HOME=/data/encoders
VOLUME /data
EXPOSE 8000
CMD ["shipsight", "serve", "--bind", "0.0.0.0:8000"]
