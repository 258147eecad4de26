# 2,000 conversations of 30,000 tokens, the cost of ten times the turns, and AIPerf on the same conversations
build tokwatt paced_server bare_reader
need_small_model
need_python aiperf bench/clients/aiperf.txt
python3 bench/clients/conversations.py
