FROM python:3.12.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/inner-speech \
    && /opt/inner-speech/bin/pip install --no-cache-dir -c constraints.txt '.[reflect]'

FROM python:3.12.11-slim-bookworm
LABEL org.opencontainers.image.title="inner-speech" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /opt/inner-speech /opt/inner-speech
RUN useradd --uid 10001 --create-home inner-speech
USER 10001
WORKDIR /home/inner-speech
ENV PATH=/opt/inner-speech/bin:$PATH PYTHONUNBUFFERED=1
ENTRYPOINT ["inner-speech"]
CMD ["worker"]
