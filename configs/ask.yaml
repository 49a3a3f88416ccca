# Asks a vision-language model about each person who crosses the line, and writes its answers among
# the events. Start any server with OpenAI's chat protocol first, such as llama.cpp's llama-server.
inputs:
  street:
    source: samples/vtest.avi
    frames: 60
    lines:
      road: [[0.84, 0.8], [0.84, 0.25]]
    ask:
      url: http://127.0.0.1:8000/v1
      model: HuggingFaceTB/SmolVLM-256M-Instruct
      question: What are the people doing? Answer in one sentence.
      events: cross
      max-tokens: 40
models:
  people:
    model_path: yolox_s
    classes: person
results: results.jsonl
publish: events
